"""Every feature on every workload, beside the fastest peer that can do the same job."""
