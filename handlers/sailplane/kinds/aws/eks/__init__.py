"""EKS. Its other kinds are provider kinds."""
