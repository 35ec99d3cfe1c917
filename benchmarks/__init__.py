"""Speed targets, each timed beside a plain baseline in the same run. See docs/performance.md."""
