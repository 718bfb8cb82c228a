"""The families of bench/compare. Each module that declares `FAMILY` is found automatically."""
