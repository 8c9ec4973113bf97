"""Provider kinds: the upbound.io kinds that a Terraform provider serves, through one driver and a generated catalog."""
