"""AWS Batch: compute environments, job queues, job definitions, scheduling policies and jobs."""
