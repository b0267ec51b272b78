// Xbyak's functions are inline, so every file must configure it alike.
#pragma once

#define XBYAK_NO_EXCEPTION
#include <xbyak/xbyak.h>
#include <xbyak/xbyak_util.h>
