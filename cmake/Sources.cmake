# opsmith_sources_in(<result> <target> <folder>) lists the target's sources that
# lie in one of its subfolders.
function(opsmith_sources_in result target folder)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "^${folder}/")
  set(${result} ${sources} PARENT_SCOPE)
endfunction()
