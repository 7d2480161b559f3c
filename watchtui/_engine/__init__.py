"""Running watches: their tasks, baselines, timers, jobs and deliveries. Start at `engine.Engine`."""
