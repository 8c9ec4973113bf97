"""What every controller builds on, like controller-runtime: leases, results, conditions, retries and watches."""
