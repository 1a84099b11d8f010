"""Whether an audit passes: within limits, without a proxy, or no worse than a signed one."""
