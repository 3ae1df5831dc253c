"""Who a client is: tokens and accounts."""
