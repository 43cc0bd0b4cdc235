"""The nearest rows that are no heavier, or no lighter, than a point in every driver."""
