"""What a user can change when a face gets no name."""

ADVICE_BY_REASON = {
    "no_match": "The face was clear, and matched nobody. If this person is enrolled, add samples "
    "of them from this camera.",
    "ambiguous": "The face fitted two enrolled people about equally. Merge them if they are one "
    "person; otherwise add samples of both from this camera.",
    "corrected": "The face resembles one whose name a user rejected. If that was an error, undo "
    "the correction, or enroll this face under the right name.",
    "too_small": "The face was too small. Move the camera closer, zoom in, or raise its "
    "resolution.",
    "too_dark": "The face was too dark. Add light on the face, raise the exposure, or point the "
    "camera away from the backlight.",
    "blurred": "The face was blurred. Focus and clean the lens, or add light so that the exposure "
    "is shorter.",
    "extreme_pose": "The face was turned away. Mount the camera at head height, facing the "
    "direction from which people approach.",
    "low_quality": "Too little of the face was visible, or it passed too quickly. Uncover the "
    "face, and look at the camera for a second.",
    "spoof": "The face was classified as a photo or a screen. If it was a live person, improve the "
    "light, and keep frames and screens out of the area behind them.",
    "not_ready": "Some enrolled people were still being prepared for this model. No change is "
    "needed.",
}


def get_advice(reason: str | None) -> str | None:
    """None for a face that has a name, and so no `reason`."""
    return ADVICE_BY_REASON.get(reason or "")
