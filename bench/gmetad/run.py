"""gmetad beside Ganglia's. docs/performance/gmetad.md gives the method."""
from benchlib import report
from gmetad.devices import gpu_nodes, rules
from gmetad.freshness import freshness
from gmetad.scale import all_stored, live, stored
from gmetad.short import headline, short_run
from gmetad.storing import storing

if __name__ == "__main__":
    report.main([storing, short_run, freshness, stored, live, all_stored, gpu_nodes, rules,
                 headline])
