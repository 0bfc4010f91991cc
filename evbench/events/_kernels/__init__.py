"""SIMD kernels for bursts. Only `events.bursts.import_burst_kernels` imports them."""
