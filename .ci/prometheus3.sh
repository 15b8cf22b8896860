#!/usr/bin/env bash
# Puts Prometheus 3 in FOLDER, as prometheus3 and promtool3. Debian has it only in testing, so the packages are
# unpacked from there with lists of their own, and the system's apt is left as it is.
set -euo pipefail
folder=${1:?usage: .ci/prometheus3.sh FOLDER}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $release" | sed -n 1p)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg target=Packages] $mirror testing main" >"$work/sources.list"
mkdir -p "$work/lists/partial"
apt=(apt-get -qq -o "Dir::Etc::sourcelist=$work/sources.list" -o Dir::Etc::sourceparts=- -o "Dir::State::lists=$work/lists"
    -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
(cd "$work" && "${apt[@]}" download prometheus/testing promtool/testing)
for program in prometheus promtool; do
    dpkg-deb --extract "$work/$program"_3.*.deb "$work/root"
    install -D "$work/root/usr/bin/$program" "$folder/${program}3"
done
