"""Secrets are hidden, and an address still says which image it means."""

import traceback

import pytest
from rasterio._err import CPLE_AppDefinedError

from terradelta import api
from terradelta.engine.cli import main
from terradelta.engine.operations import detect
from terradelta.errors import TerraDeltaError
from terradelta.redact import redact, redact_all, redact_error

HOST = "https://example.org"
SIGNED = {
    f"{HOST}/a.tif?token=SECRET": f"{HOST}/a.tif",
    f"{HOST}/my scenes/a.tif?token=SECRET": f"{HOST}/my scenes/a.tif",
    f'{HOST}/a.tif?token=it\'s "SECRET" SECRET&versionId=3HL4kq': f"{HOST}/a.tif?versionId=3HL4kq",
    f"{HOST}/get?id=7&token=a'SECRET b\"SECRET": f"{HOST}/get?id=7",
    f"{HOST}/a.tif?sv=2020&se=SECRET&sp=r&sig=SECRET%3D": f"{HOST}/a.tif",
    f"{HOST}/a?X-Amz-Date=SECRET&X-Amz-Signature=SECRET": f"{HOST}/a",
    f"{HOST}/a.tif;jsessionid=SECRET.node1": f"{HOST}/a.tif",
    f"{HOST}/get;jsessionid=SECRET?scene=S2A_33UUP": f"{HOST}/get?scene=S2A_33UUP",
    f"{HOST}/a.tif#access_token=SECRET": f"{HOST}/a.tif",
    f"{HOST}/a.tif%3Fsig%3DSECRET%26v%3D2": f"{HOST}/a.tif%3Fsig%3D***%26v%3D2",
    f"{HOST}/(S(SECRET))/a.tif": f"{HOST}/a.tif",
    f"{HOST}/token=SECRET/a.tif": f"{HOST}/token=***/a.tif",
    "https://ann:p/SECRET@example.org/a.tif": f"{HOST}/a.tif",
    "https://ann:my SECRET@example.org/a.tif": f"{HOST}/a.tif",
    "https://SECRET@example.org/a.tif": f"{HOST}/a.tif",
    "ftp://ann:SECRET@example.org/a.tif": "ftp://ann@example.org/a.tif",
    f"/vsicurl?header.Authorization=Bearer SECRET&url={HOST}/a.tif": f"/vsicurl?url={HOST}/a.tif",
    f"/vsicurl?url={HOST}/a.tif?sig=SECRET&cookie=a=SECRET; b=SECRET": f"/vsicurl?url={HOST}/a.tif",
    "/vsicurl?list_dir=no&url=http%3A%2F%2Fh%2Fa.tif%3Fsig%3DSECRET": "/vsicurl?list_dir=no&url=http%3A%2F%2Fh%2Fa.tif",
    f"/vsizip/{{/vsicurl/{HOST}/a.zip?sig=SECRET}}/2019/b.tif": f"/vsizip/{{/vsicurl/{HOST}/a.zip}}/2019/b.tif",
    f"zip+{HOST}/a.zip?sig=SECRET!2019/b.tif": f"zip+{HOST}/a.zip!2019/b.tif",
    f'NETCDF:"/vsicurl/{HOST}/a.nc?sig=SECRET":red': f'NETCDF:"/vsicurl/{HOST}/a.nc":red',
    f"vrt://{HOST}/a.tif?sig=SECRET?bands=3,2,1": f"vrt://{HOST}/a.tif?bands=3,2,1",
    f"<Url>{HOST}/wms?apikey=SECRET&amp;map=a</Url><UserPwd>a:SECRET</UserPwd>": f"<Url>{HOST}/wms?map=a</Url>",
    "PG:dbname=gis password='a\\' SECRET' table=x": "PG:dbname=gis password=*** table=x",
    "georaster:ann/SECRET@db,scenes,7": "georaster:ann/***@db,scenes,7",
    "/vsis3/b/a.tif|credential:AWS_SECRET_ACCESS_KEY=SECRET": "/vsis3/b/a.tif|credential:AWS_SECRET_ACCESS_KEY=***",
}


@pytest.mark.parametrize(("address", "shown"), SIGNED.items())
def test_only_the_secret_goes(address, shown):
    assert redact_all([address, shown]) == [redact(address), redact(shown)] == [shown, shown]
    for start, end in (
        ("", ": No such file"),
        ("Error: '", "' not recognized as a raster."),
        ("See ", ".\nTry again."),
    ):
        said = redact(start + address + end)
        assert said.startswith(start + shown)
        assert said.endswith(end[1:])
    assert "SECRET'" not in redact(repr([address]))
    assert str(TerraDeltaError("{path} holds no bands.", path=address)) == f"{shown} holds no bands."


@pytest.mark.parametrize(
    "address",
    [
        f"{HOST}/wcs?service=WCS&coverageId=ortho_2019&subset=E(1,2)",
        f"{HOST}/get?epoch=before&v=2",
        f"{HOST}:8080/ann@work/a.tif",
        "abfs://scenes@account.dfs.core.windows.net/a.tif",
        "vrt:///data/a.tif?bands=3,2,1",
        "/data/token=2019/a.tif",
        "Is it whole? Try again.",
    ],
)
def test_what_holds_no_secret_stays(address):
    assert redact(address) == address


@pytest.mark.parametrize("form", ["download?token={}", "get?key={}", "get?zq={}", "a.tif?{}", "eyJhbG.{}.c2ln/a.tif"])
def test_what_may_be_a_secret_or_a_name_is_hidden_but_tells_images_apart(form):
    first, second = (redact(f"{HOST}/{form.format(value)}") for value in ("SECRET1", "SECRET2"))
    assert first != second
    assert "SECRET" not in first + second
    assert redact(first) == first


@pytest.mark.parametrize("token", ["a and SECRET", "a: SECRET", '"SECRET"', "SECRET.", "SECRET&"])
def test_in_a_record_a_token_may_read_like_a_sentence(token):
    assert redact_all({"path": f"{HOST}/a.tif?token={token}"}) == {"path": f"{HOST}/a.tif"}


def test_a_local_file_keeps_its_name(tmp_path):
    (file := tmp_path / "a.tif?token=7").touch()
    assert redact(str(file)) == str(file)


def test_tracebacks_hold_no_secret(monkeypatch, capsys, tmp_path):
    address = f"{HOST}/a.tif?token=" + "sec" + "ret 42"

    def fail(job, progress):
        raise ValueError(f"No luck with {job.before.path}") from KeyError(job.after.path)

    monkeypatch.setattr(detect, "detect", fail)
    with pytest.raises(ValueError, match="No luck") as raised:
        api.detect(address, address, tmp_path)
    assert main(["detect", address, address, "--out", str(tmp_path)]) == 1
    for shown in ("".join(traceback.format_exception(raised.value)), capsys.readouterr().err):
        assert f"ValueError: No luck with {HOST}/a.tif\n" in shown
        assert "secret 42" not in shown


def test_gdals_own_errors_are_redacted():
    error = TerraDeltaError("It cannot be read.")
    error.__cause__ = CPLE_AppDefinedError(3, 1, f"{HOST}/a.tif?sig=SECRET")
    redact_error(error)
    assert str(error.__cause__) == f"{HOST}/a.tif"
