"""ReFrame's settings for one machine with no scheduler."""

site_configuration = {
    "systems": [
        {
            "name": "workstation",
            "hostnames": [".*"],
            "partitions": [
                {"name": "local", "scheduler": "local", "launcher": "mpiexec", "environs": ["builtin"]}
            ],
        }
    ],
    "general": [{"remote_detect": False}],
}
