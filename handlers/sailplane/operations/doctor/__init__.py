"""What `sailplane doctor` looks at."""
