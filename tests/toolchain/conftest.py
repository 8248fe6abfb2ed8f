import cv2
import numpy as np
import pytest

from edge_face.portraits import make_room, paste_image

from ..support import crop_head, eileen, grace


@pytest.fixture(scope="session")
def people(tmp_path_factory):
    """Two people, with six photos each."""
    directory, rng = tmp_path_factory.mktemp("people"), np.random.default_rng(0)
    for name, portrait in ("grace", grace()), ("eileen", eileen()):
        (directory / name).mkdir()
        for index in range(1, 7):
            image = paste_image(
                make_room()[:250, :250],
                crop_head(portrait),
                125,
                125,
                rng.uniform(0.6, 1),
                rng.uniform(-15, 15),
            )
            cv2.imwrite(
                str(directory / name / f"{name}_{index:04}.jpg"),
                cv2.convertScaleAbs(image, alpha=rng.uniform(0.6, 1)),
            )
    return directory
