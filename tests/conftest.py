from hypothesis import HealthCheck, settings

# Seeded, so that a failure repeats. A first call compiles, so no example has a deadline.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
