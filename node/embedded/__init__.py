"""A cluster's store inside ``characters.db``, for the workers of one server.

While workers use a data folder, its zones are checkpoints in the table ``bucket``. A server without
workers folds that table into the ordinary ones as it starts.
"""
