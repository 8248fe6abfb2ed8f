"""From a float network to a proven int8 TFLite file."""
