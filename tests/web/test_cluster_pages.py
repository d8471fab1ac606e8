"""The pages of a whole cluster from `vagus up`, nothing simulated, behind the manual's nginx."""
from chromium import assert_passes, start_browser
from harness.dashboard import api, fetch
from harness.peers import peer
from harness.waiting import wait_for
from manual import blocks

PLUGIN = """#!/bin/sh
echo 'queue_depth 42 items title="Depth of the queue"'
"""


def start_proxy(host):
    paths = "".join(f"{kind}_temp_path {kind};" for kind in
                    ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    [location] = blocks("dashboard", "nginx")
    (host.folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; user root root; pid nginx.pid; events {{}}
        http {{ access_log off; {paths} server {{ listen 127.0.0.1:8080; {location} }} }}""")
    host.start(*peer("nginx"), "-p", host.folder, "-c", "nginx.conf", "-e", "stderr")
    wait_for(lambda: host.run("curl", "-f", "127.0.0.1:8080/monitor/", check=False).returncode == 0,
             "nginx")
    return "http://127.0.0.1:8080/monitor/"


def test_a_real_cluster_behind_a_proxy(monitor):
    plugin = monitor.host.folder / "plugins" / "queue"
    plugin.parent.mkdir()
    plugin.write_text(PLUGIN)
    plugin.chmod(0o755)
    settings = monitor.folder / "gmond.conf.d" / "plugins.conf"
    settings.parent.mkdir(parents=True)
    settings.write_text(f'globals {{ plugin_dir = "{plugin.parent}" }}')
    monitor.up("--slots", 1).join("n1", None, "--slots", 1)
    monitor.wait_for_metrics()
    monitor.vagus("nettest", "--seconds", "0.05")
    monitor.vagus("run", "--name", "squares", "expr {} '*' {}", ":::", 1, 2, 3, 4)
    wait_for(lambda: fetch("/api/v1/value", host="n", metric="queue_depth").status == 200, "plugin")
    monitor.host.run(*peer("promtool"), "check", "metrics", input=fetch("/metrics").body,
                     text=False)

    [job] = [job["id"] for job in api("jobs", state="all") if job["name"] == "squares"]
    assert_passes(start_browser(monitor, "cluster", PROXY=start_proxy(monitor.host), JOB=job,
                                ADDRESSES="".join(blocks("dashboard", "text"))))
