"""What every declared resource goes through, whatever its controller: pauses, the grace period, holds and order."""
