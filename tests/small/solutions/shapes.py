"""Rectangles and boxes."""


def area(width, height):
    """The area of a rectangle.

    >>> area(2, 5)
    10
    """
    ### BEGIN SOLUTION
    return width * height
    ### END SOLUTION


def volume(width, height, depth):
    """The volume of a box.

    >>> volume(2, 5, 3)
    30
    """
    ### BEGIN SOLUTION
    return area(width, height) * depth
    ### END SOLUTION
