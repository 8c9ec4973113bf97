"""What every controller stands on: leases, results, conditions, retries and wakes."""
