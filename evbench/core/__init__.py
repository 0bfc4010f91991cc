"""What every layer shares: errors, options, the registry, specs, results, files and tables."""
