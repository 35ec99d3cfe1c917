"""Speed targets, each timed beside a baseline in one run. See docs/results/performance.md."""
