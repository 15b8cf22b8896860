#!/usr/bin/env bash
# build.sh NAME...: builds loop, scenarios or fake_driver into the working folder. The driver's manifest is fake.json.
set -euo pipefail
here=$(dirname "$0")
flags=(-O1 -Wall -Wextra -Werror -Wno-unused-parameter -pthread -I.)

for shader in spin.comp triangle.vert triangle.frag; do
    glslangValidator --quiet -V --vn "${shader/./_}" -o "$shader.h" "$here/$shader"
done
for name; do
    if [[ $name == fake_driver ]]; then
        cc "${flags[@]}" -shared -fPIC -o libfake.so "$here/$name.c"
        echo '{"file_format_version": "1.0.0", "ICD": {"library_path": "./libfake.so", "api_version": "1.3.0"}}' >fake.json
    else
        cc "${flags[@]}" -o "$name" "$here/$name.c" -lvulkan -lm
    fi
done
