latticebench_module(sweep COLD USES lb_core lb_cloud lb_reference)

# The build folder finds the shipped sweeps the way an installed tree does.
set(share ${PROJECT_BINARY_DIR}/share/latticebench)
file(MAKE_DIRECTORY ${share})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/configs ${share}/configs SYMBOLIC)
