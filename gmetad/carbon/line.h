/* A sample in Carbon's plain-text protocol, under the name that Ganglia gives it. */
#pragma once

#include "base/pack.h"
#include "config/config.h"
#include "ganglia/model/model.h"

/* Appends "NAME VALUE TIME\n". The series must have a number. */
void carbon_line(struct pack *out, const struct config *config, const struct series *series,
                 uint32_t time);
