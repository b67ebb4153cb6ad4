#!/bin/sh
# Makes a dated backup, checks it, and only then removes those that are too old. docs/deploy.md schedules it.
set -eu
folder=${1:?Name the folder for backups}
days=${2:?Give the number of days that the store "backups" declares}
memoryportal=${MEMORYPORTAL:-/opt/memoryportal/bin/memoryportal}

file="$folder/$(date -u +%Y-%m-%dT%H%M%S).backup"
"$memoryportal" backup "$file"
"$memoryportal" restore "$file" --check
# Run once a day, this removes each file before it is that many days old.
find "$folder" -name '*.backup' ! -path "$file" -mmin "+$(((days - 1) * 24 * 60))" -delete
