vagus_library(cli_submit SOURCES submit.c USES cli_batch cli_follow cli_request)
