from dataclasses import dataclass

import httpx

EVERYONE, ANA = "token-for-every-scope", "token-for-ana-alone"


@dataclass
class Served:
    url: str

    def send(self, path, *, token=EVERYONE, method="POST", headers=(), **options):
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **dict(headers)}
        options |= {"headers": headers, "timeout": 60, "trust_env": False, "verify": False}
        return httpx.request(method, self.url + path, **options)

    def call(self, method, scope, **arguments):
        response = self.send(f"/v1/{method}", params={"scope": scope}, json=arguments)
        assert response.status_code == 200, response.text
        return response.json()
