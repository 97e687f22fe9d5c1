"""The experiments of the papers that skewtree implements, beside their published figures."""
