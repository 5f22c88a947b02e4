"""The code that generated files carry. All but `python` and `multiple` keep to the rules of `special.portable`."""
