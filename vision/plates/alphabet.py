"""The classes that the models know. Their order is part of the model files."""

import string

PROVINCES = "京津冀晋蒙辽吉黑沪苏浙皖闽赣鲁豫鄂湘粤桂琼渝川贵云藏陕甘青宁新"
CLASS_MARKS = "学警挂港澳领使临试超"
LATIN = string.digits + string.ascii_uppercase

BLANK = 0
"""The class of a gap, a separator, an emblem or a badly cut piece."""
ALPHABET = "_" + LATIN + PROVINCES + CLASS_MARKS
CLASS_OF = {character: index for index, character in enumerate(ALPHABET)}

STYLES = ("cn", "eu", "us", "br")
"""The looks that the verifier tells apart. Every format belongs to one."""
COLORS = ("blue", "yellow", "white", "black", "green", "red", "grey")
"""Of a plate's ground. Grey stands for a picture without colour, such as an infrared one."""
