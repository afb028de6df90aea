"""Has the official SDK send a Gemini and a Vertex AI search: sdk.py URL KEY QUERY DATASTORE."""

import sys
from typing import Any


def stay_on_loopback(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect":
        host = arguments[1][0]
    else:
        return
    if host != "127.0.0.1":
        raise RuntimeError(f"the SDK tried to reach {host}")


def main(url: str, key: str, query: str, datastore: str) -> None:
    from google import genai
    from google.genai import types
    from google.oauth2.credentials import Credentials

    gemini = genai.Client(api_key=key, http_options=types.HttpOptions(base_url=url, api_version="v1beta"))
    vertex = genai.Client(
        vertexai=True,
        project="shop",
        location="global",
        credentials=Credentials(key, quota_project_id="payer"),
        http_options=types.HttpOptions(base_url=url, api_version="v1"),
    )
    retrieval = types.Retrieval(vertex_ai_search=types.VertexAISearch(datastore=datastore))
    for client, tool in [
        (gemini, types.Tool(google_search=types.GoogleSearch())),
        (vertex, types.Tool(retrieval=retrieval)),
    ]:
        config = types.GenerateContentConfig(tools=[tool])
        client.models.generate_content(model="gemini-3.8-flash", contents=query, config=config)


sys.addaudithook(stay_on_loopback)
main(*sys.argv[1:])
