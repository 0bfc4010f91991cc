"""The built-in models: their options, recipes and inputs. Nothing here imports torch."""
