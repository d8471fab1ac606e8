"""gmetad beside Ganglia's. docs/performance/gmetad.md gives the method."""
from benchlib import report
from gmetad.freshness import freshness
from gmetad.scale import live, stored
from gmetad.storing import storing

if __name__ == "__main__":
    report.main([storing, freshness, stored, live])
