"""Schedules `hw.module` and `pipeline.unscheduled`, and builds `pipeline.scheduled` from them."""

from dialect_adapters.hardware.module import ModuleAdapter
from dialect_adapters.hardware.pipeline import PipelineAdapter

ADAPTERS = (ModuleAdapter(), PipelineAdapter())
