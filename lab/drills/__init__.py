"""Drills on real server processes: repeated kills, long churn, and a cluster under faults."""
