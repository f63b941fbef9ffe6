import json

import cv2
import numpy as np
import pytest

from pi_app.commands.footage import open_footage
from pi_app.errors import UserError
from pi_app.vision.overlay import READING_BGR, REGION_BGR
from trainer_host.sim.world import Pose


def test_a_folder_gives_a_json_line_and_an_overlay_for_each_image(chair, shared_room, tmp_path):
    folder = tmp_path / "frames"
    folder.mkdir()
    wall = shared_room("carpet").draw(Pose(19.6, 3, 0))
    for name, image in ("a.png", wall), ("b.png", wall), ("c.JPG", cv2.resize(wall, (640, 480))), ("d.png", wall * 0):
        cv2.imwrite(str(folder / name), image)
    (folder / "notes.txt").write_text("not a picture")

    rows = [
        json.loads(line) for line in chair("see", folder, "--json", "--overlay", tmp_path / "o").stdout.splitlines()
    ]
    assert [(row["frame"], row["blind"]) for row in rows] == [
        ("a.png", False),
        ("b.png", False),
        ("c.JPG", False),
        ("d.png", True),
    ]
    for row in rows[:3]:
        assert row["readings"] == pytest.approx([0.4] * 40, abs=0.03)
        assert row["ms"] > 0
    overlay = cv2.imread(str(tmp_path / "o" / "a.png")).astype(int)
    assert (overlay == READING_BGR).all(axis=2).any(axis=0).all()
    assert (abs(overlay - REGION_BGR).sum(axis=2) < 90).sum() > 100
    assert len(list((tmp_path / "o").iterdir())) == 4


def test_a_repeated_frame_of_a_video_is_blind(chair, shared_room, record):
    first, second = (shared_room("carpet").draw(Pose(x, 3, 0)) for x in (5, 5.1))
    lines = chair("see", record([first, second, second, second])).stdout.splitlines()
    assert [line.split()[-1] for line in lines] == [f"drive-{index:05}" for index in range(4)]
    assert "nearest" in lines[0] and "nearest" in lines[1] and "blind" in lines[3]


def test_the_overlay_never_overwrites_its_source(chair, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((240, 320, 3), np.uint8))
    result = chair("see", tmp_path / "a.png", "--overlay", tmp_path)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert not cv2.imread(str(tmp_path / "a.png")).any()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("gone.png", None, "does not exist"),
        (".", None, "holds no images"),
        ("empty.png", b"", "not an image"),
        ("text.jpg", b"text", "not an image"),
        ("text.avi", b"text", "not an image or a video"),
        ("dot.ppm", b"P6 1 1 255 abc", "too small"),
    ],
)
def test_bad_footage_is_named(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        list(open_footage(str(tmp_path / name)).pictures)
