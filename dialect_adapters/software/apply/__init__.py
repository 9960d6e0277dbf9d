"""`gaus-apply` for functions: builds `loopschedule.pipeline`."""
