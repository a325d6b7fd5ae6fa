# Joins SOURCES, LIBRARIES and LICENCES into the part of the page that never changes, in OUTPUT.
#
# The page's modules become one, without their imports. So their top-level names have to differ, and only main.js,
# which comes last, may use another module while it loads.
function(join result)
  set(all "")
  foreach(path ${ARGN})
    file(READ ${path} text)
    string(APPEND all "\n${text}\n")
  endforeach()
  set(${result} "${all}" PARENT_SCOPE)
endfunction()

set(styles ${SOURCES})
list(FILTER styles INCLUDE REGEX "\\.css$")
set(main ${SOURCES})
list(FILTER main INCLUDE REGEX "/main\\.js$")
list(REMOVE_ITEM SOURCES ${styles} ${main})

join(style ${styles})
join(script ${SOURCES} ${main})
string(REGEX REPLACE "\n(import [^;]*|export {});" "" script "${script}")
string(REPLACE "\nexport " "\n" script "${script}")
join(libraries ${LIBRARIES})
string(REGEX REPLACE "\n//# sourceMappingURL=[^\n]*" "" libraries "${libraries}")
join(licences ${LICENCES})
string(REPLACE "&" "&amp;" licences "${licences}")
string(REPLACE "<" "&lt;" licences "${licences}")
if("${libraries}${script}" MATCHES "</[sS][cC][rR][iI][pP][tT]|<!--")
  message(FATAL_ERROR "A script has ${CMAKE_MATCH_0} in it, which would break the page.")
endif()

file(WRITE ${OUTPUT} "<style>${style}</style>\n<pre id=\"licences\" hidden>${licences}</pre>\n"
           "<script>window.Prism = {manual: true};${libraries}</script>\n<script type=\"module\">${script}</script>\n")
