# SPDX-License-Identifier: GPL-2.0
# 'make rpm' defines tapline_version.
Name: tapline
Version: %{tapline_version}
Release: 1%{?dist}
Summary: Low-jitter dynamic tracer for the Linux kernel
License: GPL-2.0-only
Source: tapline-%{version}.tar.gz
ExclusiveArch: x86_64 aarch64
BuildRequires: gcc make
BuildRequires: pkgconfig(libbpf) >= 1.0 pkgconfig(libdw) pkgconfig(libelf) pkgconfig(libkmod)
BuildRequires: pkgconfig(libtraceevent) pkgconfig(libtracefs) pkgconfig(libzstd) pkgconfig(zlib)
BuildRequires: pkgconfig(fuse3)
Suggests: tapline-dkms = %{version}-%{release}

%description
tapline hooks the kernel's functions, lines and tracepoints by name, and the
functions of programs. It prints, records or aggregates their arguments, or
makes events of them for ftrace and perf. By itself it traces through eBPF. With
tapline-dkms it is faster, and does more.

%package libs
Summary: The library of tapline
License: LGPL-2.1-or-later
Suggests: tapline-dkms = %{version}-%{release}

%description libs
libtapline compiles probes, attaches them and reads what they record.

%package devel
Summary: Development files of libtapline
License: LGPL-2.1-or-later
Requires: tapline-libs = %{version}-%{release}

%description devel
The headers, the static library and the pkg-config file of libtapline.

%package dkms
Summary: The source of tapline.ko, for DKMS
BuildArch: noarch
Requires: dkms gcc make
Requires(post): dkms
Requires(preun): dkms

%description dkms
DKMS builds and signs tapline.ko for each kernel whose headers are installed.

%package lttng-dkms
Summary: The source of tapline's bridge to LTTng, for DKMS
BuildArch: noarch
Requires: tapline-dkms = %{version}-%{release}
Requires(post): tapline-dkms
Requires(preun): dkms

%description lttng-dkms
DKMS builds and signs tapline_lttng.ko, which shows tapline's probes and any
module's events to LTTng. It needs lttng-modules, installed through DKMS.

%prep
%setup -q

%build
%{?set_build_flags}
make %{?_smp_mflags} user

%install
%{?set_build_flags}
make DESTDIR=%{buildroot} PREFIX=%{_prefix} LIBDIR=%{_libdir} \
	install-user install-dkms install-lttng-dkms
chmod 755 %{buildroot}%{_libdir}/libtapline.so.0

%post libs -p /sbin/ldconfig
%postun libs -p /sbin/ldconfig

# A kernel without headers must not fail the install: 'tapline doctor' says what is missing.
%posttrans dkms
dkms install tapline/%{version} || :

%preun dkms
dkms remove --all tapline/%{version} || :

%posttrans lttng-dkms
dkms install tapline-lttng/%{version} || :

%preun lttng-dkms
dkms remove --all tapline-lttng/%{version} || :

%files
%license LICENSES/GPL-2.0
%doc README.md docs
%{_bindir}/tapline
%dir %{_datadir}/tapline
%{_datadir}/tapline/tapline-boot
%{_datadir}/tapline/initramfs-hook
%{_datadir}/bash-completion/completions/tapline
%{_prefix}/lib/systemd/system/tapline.service
%{_mandir}/man*/tapline*

%files libs
%license LICENSES/LGPL-2.1-or-later
%{_libdir}/libtapline.so.0

%files devel
%{_includedir}/tapline
%exclude %{_includedir}/tapline/kernel.h
%exclude %{_includedir}/tapline/lttng*
%{_libdir}/libtapline.a
%{_libdir}/libtapline.so
%{_libdir}/pkgconfig/libtapline.pc

%files dkms
%{_usrsrc}/tapline-%{version}
%{_includedir}/tapline/kernel.h
%{_datadir}/tapline/tapline.mk

%files lttng-dkms
%{_usrsrc}/tapline-lttng-%{version}
%{_includedir}/tapline/lttng*
%{_datadir}/tapline/lttng.mk
