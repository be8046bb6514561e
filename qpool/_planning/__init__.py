"""The deciding half: from parameters, shapes and strides to a plan that the engine runs."""
