# docker compose -f docker-compose.yml -f docker-compose.nvidia.yml up
# Needs the NVIDIA Container Toolkit, which mounts NVML and the device nodes.
services:
  exporter:
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu, utility]
