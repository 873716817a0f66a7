import asyncio
import os
import sys

from support.office import WEB, office

# Not among them: that all which fits the schema is taken. Most made-up cases, items and signatures are rightly refused.
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"


async def test_schemathesis_finds_no_server_error_and_no_answer_that_is_not_described(tmp_path, opened, served):
    server = await served(process := await opened(office(tmp_path / "office", WEB)))
    await process.submit("Asked", {"text": "a"}, case="c")
    await process.run(until_idle=True)
    client = await server.client("admin")
    schemas = (await client.get("/openapi.json")).json()["components"]["schemas"]
    assert "#/components/schemas/Upload" in str(schemas.get("NewCase1", schemas["NewCase"])["properties"]["data"])
    assert "content_base64" in schemas["Upload"]["required"]

    # Real ids, or nearly every request would end at a 404.
    known = f'[parameters]\n"path.id" = "c"\n"path.item" = "{(await process.inbox())[0].id}"'
    (tmp_path / "schemathesis.toml").write_text(known)
    options = [
        "--checks",
        CHECKS,
        "--phases",
        "fuzzing",
        "--max-examples",
        "10",
        "--seed",
        "1",
        "--suppress-health-check",
        "all",
    ]
    fuzzer = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", *options),
        *("--header", f"Authorization: {client.headers['authorization']}"),
        cwd=tmp_path,
        env=os.environ | {"NO_PROXY": "127.0.0.1"},
        stdout=asyncio.subprocess.PIPE,
    )
    said = (await fuzzer.communicate())[0].decode()
    assert fuzzer.returncode == 0 and "Tested: 21" in said, said
    assert len(await process.log()) > 3
