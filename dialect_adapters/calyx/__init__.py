"""Schedules and compacts the control of Calyx components."""

from dialect_adapters.calyx.adapter import CalyxAdapter

ADAPTERS = (CalyxAdapter(),)
