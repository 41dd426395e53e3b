# What GNU make knows of C and C++ before it reads a makefile.
AR = ar
ARFLAGS = rv
CC = cc
CPP = $(CC) -E
CXX = g++
LD = ld
MAKE = make
MAKE_VERSION = 4.3
RM = rm -f
OUTPUT_OPTION = -o $@
COMPILE.c = $(CC) $(CFLAGS) $(CPPFLAGS) $(TARGET_ARCH) -c
COMPILE.cc = $(CXX) $(CXXFLAGS) $(CPPFLAGS) $(TARGET_ARCH) -c
COMPILE.cpp = $(COMPILE.cc)
LINK.o = $(CC) $(LDFLAGS) $(TARGET_ARCH)
LINK.c = $(CC) $(CFLAGS) $(CPPFLAGS) $(LDFLAGS) $(TARGET_ARCH)
LINK.cc = $(CXX) $(CXXFLAGS) $(CPPFLAGS) $(LDFLAGS) $(TARGET_ARCH)
LINK.cpp = $(LINK.cc)
@D = $(patsubst %/,%,$(dir $@))
@F = $(notdir $@)
<D = $(patsubst %/,%,$(dir $<))
<F = $(notdir $<)
*D = $(patsubst %/,%,$(dir $*))
*F = $(notdir $*)
%: %.o ; $(LINK.o) $^ $(LOADLIBES) $(LDLIBS) -o $@
%: %.c ; $(LINK.c) $^ $(LOADLIBES) $(LDLIBS) -o $@
%: %.cc ; $(LINK.cc) $^ $(LOADLIBES) $(LDLIBS) -o $@
%: %.cpp ; $(LINK.cpp) $^ $(LOADLIBES) $(LDLIBS) -o $@
%: %.C ; $(LINK.cc) $^ $(LOADLIBES) $(LDLIBS) -o $@
%.o: %.c ; $(COMPILE.c) $(OUTPUT_OPTION) $<
%.o: %.cc ; $(COMPILE.cc) $(OUTPUT_OPTION) $<
%.o: %.cpp ; $(COMPILE.cpp) $(OUTPUT_OPTION) $<
%.o: %.C ; $(COMPILE.cc) $(OUTPUT_OPTION) $<
