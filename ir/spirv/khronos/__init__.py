"""Tables generated from the SPIR-V grammar that Khronos publishes."""
