#!/bin/sh
# A plugin for gmond: how long this machine has been up.
read -r seconds _ </proc/uptime
echo "uptime $seconds seconds title=\"Time since boot\""
