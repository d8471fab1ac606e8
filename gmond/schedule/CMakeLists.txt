vagus_library(gmond_schedule SOURCES rule.c schedule.c USES gmond_send PkgConfig::pcre2)
